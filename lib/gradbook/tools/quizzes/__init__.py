"""Paper quizzes, made from the exercises' references and named mistakes."""
