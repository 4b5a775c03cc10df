"""What was read -> the record, through the services that the pages use."""
