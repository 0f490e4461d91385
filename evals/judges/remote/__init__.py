"""Remote judges: any endpoint that implements OpenAI's chat completions API."""
