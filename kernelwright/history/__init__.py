"""What runs leave behind: journals to resume or replay from, and the champions of earlier nights."""
