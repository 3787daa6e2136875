"""The local web app: a form for each command, and a workspace for the files that commands read and write."""
