"""What premerge says on a pull request. The App and `review --post` share it, so all that it
remembers is kept on GitHub, and nothing here knows of jobs or of the server."""
