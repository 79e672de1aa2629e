"""What a backend supports: the profile, its constraints, and the files and tables that state them."""
