"""Plant disease detection and classification on MMDetection and MMPretrain."""
