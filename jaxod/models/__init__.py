"""Update rules as equinox modules, and the pure functions that run them."""
