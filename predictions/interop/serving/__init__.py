"""The record -> resources, searches and the endpoints."""
