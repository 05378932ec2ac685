"""The browser experiment."""
