"""What the defaults add to the published algorithm, one file each."""
