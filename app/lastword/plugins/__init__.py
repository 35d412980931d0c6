"""Other people's code in the pipeline: the hooks that it may implement, and how it is loaded and called."""
