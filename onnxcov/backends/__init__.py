"""What a backend supports, and what that means for a model."""
