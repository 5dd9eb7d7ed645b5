import os

# Haystack reads this once, when it is imported. Processes that the tests start inherit it.
os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
