"""What is known of the files in watched folders."""
