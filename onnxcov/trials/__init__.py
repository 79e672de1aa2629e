"""Running models: inputs, expected outputs, comparison, and the workers that hold it all."""
