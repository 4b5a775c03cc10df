"""The one reader of spreadsheets, for scoring, training and import. No Django.

    table = open_table(path_or_bytes)   # table.py: the header and rows of text
    layout = propose(table, options)    # proposal.py: what each column holds, as plain data to confirm or change
    layout.require_settled()            # layout.py: stops on a unit or date order that the file leaves open

Then `records` (records.py) gives one checked record a row, `batches` (values.py) the same as arrays, and frames.py
pandas frames. writing.py writes tables. Whatever is wrong with a file as a whole is a `TableError` (limits.py).
"""
