"""One module for each job that is measured."""
