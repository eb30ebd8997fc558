"""An instructor's edition: some of the book's pages, in their order, with their own.

It is made by rewriting the pages' sources before the build. The site, its search, the
copies, the slides and the PDF all come from those, so they need know nothing of it.
"""
