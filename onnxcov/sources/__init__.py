"""Where models come from: folders, archives, manifests, the Hub and URLs."""
