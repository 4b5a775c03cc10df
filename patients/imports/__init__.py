"""Spreadsheets in and out.

    source.py -> rows.py -> people.py -> matching.py -> planning.py -> running.py

A file's rows are read, gathered into people, and compared with the clinic's records. What is new is the plan, which a
preview only counts and an import writes through the same services as the pages.
"""
