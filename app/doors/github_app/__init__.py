"""The GitHub App: the server stores deliveries, and a runner process answers them."""
