"""How each form of game is shown, with its profiles. The views of results ask `table.form_view`."""
