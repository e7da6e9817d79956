"""A document as HTML, LaTeX, Markdown and terminal text. Each format escapes its own text."""
