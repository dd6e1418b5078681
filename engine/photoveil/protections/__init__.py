"""What is done to a face. `photoveil.action_table` lists the modules."""
