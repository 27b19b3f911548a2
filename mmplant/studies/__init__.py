"""Many runs on one split, summed up in one table. `mmplant.studies.run.run_study` starts them."""
