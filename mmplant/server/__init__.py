"""`mmplant serve`: a page for phones, and an HTTP endpoint for apps."""
