complete --keep-order --exclusive --command wasctl --arguments "(WASCTL_COMPLETE=fish wasctl -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
