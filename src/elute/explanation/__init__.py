"""Attribution of predictions to the columns of a table, by Shapley values."""
