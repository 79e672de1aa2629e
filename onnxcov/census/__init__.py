"""The census: its records, how a scan makes them, and the file that keeps them."""
