"""The page. Only this package knows Gradio."""
