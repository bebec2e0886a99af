"""The built-in ciphers. Each module is an ordinary description, and uses only the public API."""

ALIASES = {"led": "led-128", "present": "present-80", "rectangle": "rectangle-128"}
