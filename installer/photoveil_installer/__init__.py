"""Private: start at login, and hand out the browser extension."""
