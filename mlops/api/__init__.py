"""This app's part of the REST interface."""
