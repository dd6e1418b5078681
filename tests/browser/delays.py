"""Makes the daemon as slow as a test needs it to be."""

from contextlib import contextmanager


@contextmanager
def delayed(page, route):
    """The page's requests to `route` wait until the block ends. The newest then goes first, as it may on a network."""
    waiting, over = [], False
    page.route(f"**/api/v1{route}?*", lambda request: request.continue_() if over else waiting.append(request))
    yield
    over = True
    for request in reversed(waiting):
        request.fulfill(response=request.fetch())
