"""One function for each verb, from a request to a result. The command line and the Python API call them."""
