"""One module for each group of routes. A route reads the request, calls the layers below, and shapes the answer."""
