"""Pictures, charts, tables and reports. Nothing here knows Gradio."""
