"""What a job found, as frozen records that the terminal, JSON and HTML all render."""
