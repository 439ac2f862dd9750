# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_wasctl_global_optspecs
    string join \n json stamp= home= detached h/help V/version
end

function __fish_wasctl_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_wasctl_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_wasctl_using_subcommand
    set -l cmd (__fish_wasctl_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c wasctl -n "__fish_wasctl_needs_command" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_needs_command" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_needs_command" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_needs_command" -l detached -d 'Another wasctl started this one to run in the background, and waits to hear that it serves'
complete -c wasctl -n "__fish_wasctl_needs_command" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_needs_command" -s V -l version -d 'Print version'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "up" -d 'Start a stamp on this machine, making it the first time'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "down" -d 'Unmount, and stop the stamps on this machine. Their data stays'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "status" -d 'Say what is wrong, what is being done about it, and how many more failures the data can take'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "mount" -d 'Mount accounts, one account or one container'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "umount" -d 'Unmount, and return once everything is committed'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "connect" -d 'Get access to an account, with a token on standard input'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "cp" -d 'Copy files and directories into a stamp or out of it, with no mount'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "sync" -d 'Give a directory the contents of another, into a stamp or out of it, with no mount'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "bench" -d 'Measure the throughput and latency of tables, blobs and queues, and clean up'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "account" -d 'Accounts and their keys'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "container" -d 'Containers of blobs'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "blob" -d 'Blobs, without a mount'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "snapshot" -d 'Snapshots of containers'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "table" -d 'Tables of entities'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "queue" -d 'Queues of messages'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "stamp" -d 'Stamps: clusters of nodes'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "node" -d 'The nodes of a stamp'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "disk" -d 'The disks of nodes'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "policy" -d 'How data is copied, coded and placed'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "stream" -d 'Streams: ordered lists of extents'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "extent" -d 'Extents: the unit that is copied and coded'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "partition" -d 'Partitions: ranges of a table, each with one server'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "job" -d 'Long work, which goes on though the command that started it ends'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "fault" -d 'Cause faults on purpose, in a stamp that was made with --pressure-points'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "repair" -d 'Rebuild missing and damaged copies now, the most endangered first'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "scrub" -d 'Read every copy back, and mend those that have rotted'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "rebalance" -d 'Even out disks and partition servers, and spread copies over racks'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "gc" -d 'Give the space of deleted data back to the disks now'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "fsck" -d 'Check every layer, and name the files that any damage affects'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "completions" -d 'Print the completions for a shell'
complete -c wasctl -n "__fish_wasctl_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l mount -d 'Mount every account here, now and at each later `up`, until `wasctl umount`' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -s o -l options -d 'Options for that mount, as for `wasctl mount`' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l nodes -d 'How many nodes a new local stamp has (default: 3)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l racks -d 'How many racks they are dealt into (default: one each)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l pressure-points -d 'Make a new stamp one to test on, in which `wasctl fault` works'
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand up" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand down" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand down" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand down" -s f -l force -d 'Unmount though files are open. What was written to them is committed first'
complete -c wasctl -n "__fish_wasctl_using_subcommand down" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand down" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand status" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand status" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand status" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand status" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -s o -l options -d 'Mount options, with commas between them' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -s f -l foreground -d 'Serve the mount from this process until it is unmounted or told to stop'
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -s q -l quiet -d 'Print nothing but errors'
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand mount" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand umount" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand umount" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand umount" -s f -l force -d 'Unmount though files are open. What was written to them is committed first'
complete -c wasctl -n "__fish_wasctl_using_subcommand umount" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand umount" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand connect" -l from-node -d 'Become an operator of a stamp instead, with the keys in a node\'s data directory' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand connect" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand connect" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand connect" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand connect" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -l exclude -d 'Leave alone what matches: *.o at any depth, /build at the top, cache/ if it is a directory' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -l exclude-from -d 'Read patterns to exclude from a file, one a line' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -s I -l ignore-times -d 'Copy a file even if its size and its time are the same on both sides'
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -l partial -d 'Keep an unfinished large file under a hidden name, and go on with it next time'
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -s n -l dry-run -d 'List what would be done, and do none of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -s v -l verbose -d 'Name each path as it is done'
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand cp" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l exclude -d 'Leave alone what matches: *.o at any depth, /build at the top, cache/ if it is a directory' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l exclude-from -d 'Read patterns to exclude from a file, one a line' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l delete -d 'Delete what the source lacks, unless it is excluded'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -s I -l ignore-times -d 'Copy a file even if its size and its time are the same on both sides'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l partial -d 'Keep an unfinished large file under a hidden name, and go on with it next time'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -s n -l dry-run -d 'List what would be done, and do none of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -s v -l verbose -d 'Name each path as it is done'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand sync" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -l account -d 'The account to work in [default: the only one whose key is held]' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -s c -l clients -d 'How many clients call at once' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -s d -l duration -d 'For how long each workload runs' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -l queue-history -d 'Before queue-receive, pass this many messages through each client\'s queue' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand bench" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "create" -d 'Make an account, and keep its key here'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "list" -d 'List the accounts'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "show" -d 'Show an account, and how far behind its secondaries are'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "keys" -d 'Print an account\'s two keys, or replace the older one'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "env" -d 'Print the shell variables that point Azure and S3 clients at an account'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "invite" -d 'Print a token with which another machine can use an account'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "replicate" -d 'Keep a copy of an account on another stamp, or stop doing so'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "migrate" -d 'Move an account to another stamp while it is in use, and free its old space'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "failover" -d 'Make a secondary the account\'s primary'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "delete" -d 'Delete an account and everything in it, on every stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and not __fish_seen_subcommand_from create list show keys env invite replicate migrate failover delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from create" -l region -d 'The region to keep it in (default: that of the oldest stamp)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from keys" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from keys" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from keys" -l save -d 'Keep the newer key here, in place of the one that is held, and print neither'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from keys" -l rotate -d 'Make a new key and keep it here. The present key goes on working, and the previous one stops'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from keys" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from keys" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -l node -d 'The node that clients are to reach: its name, or its HOST:PORT (default: the first that answers)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -l host -d 'The name by which they reach it, if it has your own certificate for one (see --tls-certificate of a new node)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -l secondary -d 'Point clients at a secondary, which Azure\'s clients can read even while the primary is lost'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from env" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from invite" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from invite" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from invite" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from invite" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l to -d 'The stamp that is to keep a copy' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l stop -d 'Stop replicating to this stamp instead, and delete its copy' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l dry-run -d 'Show how much would be copied, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from replicate" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -l to -d 'The stamp that it moves to' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -l dry-run -d 'Show how much would be moved, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from migrate" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -l to -d 'The secondary that becomes the primary (default: the one with the latest copy)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -l dry-run -d 'Say what would be done and what would be lost, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from failover" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from delete" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "create" -d 'Make an account, and keep its key here'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the accounts'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show an account, and how far behind its secondaries are'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "keys" -d 'Print an account\'s two keys, or replace the older one'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "env" -d 'Print the shell variables that point Azure and S3 clients at an account'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "invite" -d 'Print a token with which another machine can use an account'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "replicate" -d 'Keep a copy of an account on another stamp, or stop doing so'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "migrate" -d 'Move an account to another stamp while it is in use, and free its old space'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "failover" -d 'Make a secondary the account\'s primary'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete an account and everything in it, on every stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand account; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -f -a "create" -d 'Make a container'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -f -a "list" -d 'List the containers of an account, or of every account whose key is held'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -f -a "show" -d 'Show a container, and count what it holds'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -f -a "set" -d 'Change a container\'s policy, versioning, retention, legal hold or schedule of snapshots'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -f -a "delete" -d 'Delete a container, with every blob in it and every snapshot of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and not __fish_seen_subcommand_from create list show set delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from create" -l policy -d 'How its bytes are kept: one of `wasctl policy list` (default: the stamp\'s own)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l policy -d 'One of `wasctl policy list`' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l snapshot-every -d 'Take a snapshot now, and then this often' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l snapshot-keep -d 'How many scheduled snapshots to keep, such as 24, or for how long, such as 30d' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l versioning -d 'Keep what is overwritten or deleted. Turning it off suspends it: the versions so far stay' -r -f -a "on\t''
off\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l retention -d 'Protect each blob and version for this long after it was written, or "none"' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l legal-hold -d 'Protect every blob and version until this is turned off' -r -f -a "on\t''
off\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l no-snapshot-schedule -d 'Stop taking and deleting snapshots on a schedule. Those that exist stay'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l lock -d 'Lock the retention for ever, after which it can only be extended'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from delete" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from help" -f -a "create" -d 'Make a container'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the containers of an account, or of every account whose key is held'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a container, and count what it holds'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from help" -f -a "set" -d 'Change a container\'s policy, versioning, retention, legal hold or schedule of snapshots'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete a container, with every blob in it and every snapshot of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand container; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "put" -d 'Store a file as a blob, in place of any blob of that name'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "get" -d 'Fetch a blob'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "list" -d 'List the blobs whose names start with a prefix, in byte order'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "show" -d 'Show a blob\'s size, times, owner and retention'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "delete" -d 'Delete a blob, or versions of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "share" -d 'Print a URL from which anyone can read a blob, until it expires'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "locate" -d 'List the extents, nodes and files that hold a blob\'s bytes'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and not __fish_seen_subcommand_from put get list show delete share locate help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from put" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from put" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from put" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from put" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from get" -l version -d 'One of `wasctl blob list --versions` (default: the current one)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from get" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from get" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from get" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from get" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from list" -l versions -d 'List every version and delete marker, from the newest of each name'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from show" -l version -d 'One of `wasctl blob list --versions` (default: the current one)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l version -d 'Delete this version or delete marker for good. If it is the newest, the one before it takes its place' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l earlier-versions -d 'Delete all versions but the current one for good'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l all-versions -d 'Delete the blob and all its versions for good'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -s r -l recursive -d 'Do that for every name that starts with NAME'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l bypass-governance -d 'Also delete a version that has a retention of its own, unless that is locked'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l expires -d 'For how long it works. Two rotations of the account\'s keys end it sooner' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l node -d 'The node that clients are to reach: its name, or its HOST:PORT (default: the first that answers)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l host -d 'The name by which they reach it, if it has your own certificate for one (see --tls-certificate of a new node)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l secondary -d 'Point clients at a secondary, which Azure\'s clients can read even while the primary is lost'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from share" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from locate" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from locate" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from locate" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from locate" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "put" -d 'Store a file as a blob, in place of any blob of that name'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "get" -d 'Fetch a blob'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the blobs whose names start with a prefix, in byte order'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a blob\'s size, times, owner and retention'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete a blob, or versions of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "share" -d 'Print a URL from which anyone can read a blob, until it expires'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "locate" -d 'List the extents, nodes and files that hold a blob\'s bytes'
complete -c wasctl -n "__fish_wasctl_using_subcommand blob; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -f -a "create" -d 'Keep a container as it is now. This copies nothing, and takes the same time at any size'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -f -a "list" -d 'List a container\'s snapshots, oldest first'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -f -a "restore" -d 'Make a container, or one path in it, what it was in a snapshot'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -f -a "delete" -d 'Delete a snapshot. What only it kept is freed by the next collection, or by `wasctl gc`'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and not __fish_seen_subcommand_from create list restore delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -l to -d 'Put it at this path of the container instead' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -s v -l verbose -d 'Name each file as it is changed'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from restore" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from delete" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from help" -f -a "create" -d 'Keep a container as it is now. This copies nothing, and takes the same time at any size'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from help" -f -a "list" -d 'List a container\'s snapshots, oldest first'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from help" -f -a "restore" -d 'Make a container, or one path in it, what it was in a snapshot'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete a snapshot. What only it kept is freed by the next collection, or by `wasctl gc`'
complete -c wasctl -n "__fish_wasctl_using_subcommand snapshot; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "create" -d 'Make a table'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "list" -d 'List the tables of an account, or of every account whose key is held'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "put" -d 'Store the entities of a JSON, JSON Lines or CSV file'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "batch" -d 'Carry out up to 100 operations under one partition key, all or none'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "get" -d 'Show one entity'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "query" -d 'List the entities that match a filter, in key order, as they all were at one moment'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "delete" -d 'Delete one entity or, with no keys, the table and all its entities'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and not __fish_seen_subcommand_from create list put batch get query delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l partition-key -d 'The partition key of every entity' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l row-key -d 'The row key of the one entity' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l partition-key-from -d 'Take each partition key from this property or column' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l row-key-from -d 'Take each row key from this property or column' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l type -d 'The type of a CSV column: string, boolean, int32, int64, double, datetime, guid or binary' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l mode -d 'What to do with each entity' -r -f -a "insert-or-replace\t'Store it in place of any entity with its keys'
insert-or-merge\t'Store its properties, and keep the others of any entity with its keys'
insert\t'Fail if the entity exists'
replace\t'Fail unless the entity exists'
merge\t'Fail unless the entity exists, and keep its other properties'
delete\t'Delete the entity, which has to exist. Only in a batch'"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l if-match -d 'Write the one entity of the file only if the stored one has this ETag' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l decimal-comma -d 'The CSV file writes numbers as 1.234,5'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from put" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l partition-key -d 'The partition key of every entity' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l row-key -d 'The row key of the one entity' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l partition-key-from -d 'Take each partition key from this property or column' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l row-key-from -d 'Take each row key from this property or column' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l type -d 'The type of a CSV column: string, boolean, int32, int64, double, datetime, guid or binary' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l mode -d 'What to do with each entity that has no odata.op' -r -f -a "insert-or-replace\t'Store it in place of any entity with its keys'
insert-or-merge\t'Store its properties, and keep the others of any entity with its keys'
insert\t'Fail if the entity exists'
replace\t'Fail unless the entity exists'
merge\t'Fail unless the entity exists, and keep its other properties'
delete\t'Delete the entity, which has to exist. Only in a batch'"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l decimal-comma -d 'The CSV file writes numbers as 1.234,5'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from batch" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from get" -l format -r -f -a "table\t''
json\t''
jsonl\t''
csv\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from get" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from get" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from get" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from get" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l filter -d 'An OData filter: eq, ne, lt, le, gt and ge, under and, or and not' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l partition-key -d 'Only entities with this partition key' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l select -d 'The properties to show beside the keys' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l top -d 'Stop after this many entities' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l snapshot -d 'How long the query may take, up to an hour. With 0s there is no limit, and each page shows its own moment' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l format -r -f -a "table\t''
json\t''
jsonl\t''
csv\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from query" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from delete" -l if-match -d 'Delete the entity only if it has this ETag' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from delete" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "create" -d 'Make a table'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the tables of an account, or of every account whose key is held'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "put" -d 'Store the entities of a JSON, JSON Lines or CSV file'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "batch" -d 'Carry out up to 100 operations under one partition key, all or none'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "get" -d 'Show one entity'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "query" -d 'List the entities that match a filter, in key order, as they all were at one moment'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete one entity or, with no keys, the table and all its entities'
complete -c wasctl -n "__fish_wasctl_using_subcommand table; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "create" -d 'Make a queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "list" -d 'List the queues of an account, or of every account whose key is held, and count their messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "show" -d 'Count the messages of a queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "send" -d 'Send messages: each argument, or else each line of standard input'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "peek" -d 'Show the oldest messages that are not hidden, and change nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "receive" -d 'Take the oldest messages, and hide them. They come back unless they are acknowledged in time'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "update" -d 'Hide a received message for longer, show it again, or change it. Prints its new receipt'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "ack" -d 'Acknowledge received messages, which deletes them'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "work" -d 'Run a command for each message'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "delete" -d 'Delete a queue and all its messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and not __fish_seen_subcommand_from create list show send peek receive update ack work delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -l file -d 'Send this file, or - for all of standard input, as one message' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -l delay -d 'Hide the messages for this long at first' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -l ttl -d 'Delete the messages after this long. Without it they never expire' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from send" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from peek" -s n -l count -d 'How many messages at most, up to 32' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from peek" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from peek" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from peek" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from peek" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -s n -l count -d 'How many messages at most, up to 32' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -l visibility-timeout -d 'For how long to hide them' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -l wait -d 'Wait this long for a first message' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from receive" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from update" -l visibility-timeout -d 'For how long to hide it, from now' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from update" -l message -d 'Its new content' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from update" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from update" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from update" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from update" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from ack" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from ack" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from ack" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from ack" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -s j -l jobs -d 'How many commands run at once' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l visibility-timeout -d 'How soon a message comes back if this process dies' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l retry-delay -d 'How soon a message comes back after its command has failed' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l max-tries -d 'After this many tries, a message moves to the poison queue' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l poison -d 'The poison queue, which is made when it is first needed [default: NAME-poison]' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l until-empty -d 'Stop once the queue is empty, with exit code 1 if a message was moved to the poison queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from work" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from delete" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "create" -d 'Make a queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the queues of an account, or of every account whose key is held, and count their messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "show" -d 'Count the messages of a queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "send" -d 'Send messages: each argument, or else each line of standard input'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "peek" -d 'Show the oldest messages that are not hidden, and change nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "receive" -d 'Take the oldest messages, and hide them. They come back unless they are acknowledged in time'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "update" -d 'Hide a received message for longer, show it again, or change it. Prints its new receipt'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "ack" -d 'Acknowledge received messages, which deletes them'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "work" -d 'Run a command for each message'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete a queue and all its messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand queue; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "create" -d 'Make a stamp: its first node on this host, or with --local all of its nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "token" -d 'Print a token with which a stamp on other hosts can join'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "list" -d 'List the stamps that are known here, and those that they are joined to'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "show" -d 'Show a stamp\'s state and settings'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "set" -d 'Change a stamp\'s settings'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "upgrade" -d 'Restart the nodes, one upgrade domain at a time, into the wasctl that is now installed on each'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "balance" -d 'Start moving accounts off the stamps that are too full, as the location service would by itself'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "remove" -d 'Remove a stamp that holds no accounts and no secondaries, or one that is lost'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "takeover" -d 'Move the location service to a stamp, after most of its voters were lost with other stamps'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and not __fish_seen_subcommand_from create token list show set upgrade balance remove takeover help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l nodes -d 'How many nodes a new local stamp has (default: 3)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l racks -d 'How many racks they are dealt into (default: one each)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l region -d 'The region that it is in' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l data -d 'The node\'s data directory (default: node/ in the home)' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l name -d 'Its name (default: the host\'s)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l listen -d 'Where it listens (default: 127.0.0.1:7400), with S3 and Azure on the next four ports. Any address beyond loopback uses TLS' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l address -d 'Where others reach it, if not where it listens' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l domain -d 'The domain in its host-style names, such as ACCOUNT.blob.DOMAIN and BUCKET.s3.DOMAIN (default: localhost)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l dns -d 'Where it answers DNS for those names (default: on loopback, the fifth port after its own; elsewhere, nowhere)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l tls-certificate -d 'Your own certificate chain, in PEM, for S3 and Azure clients that ask for another name than that in --address' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l tls-key -d 'The key of --tls-certificate, in PEM' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l disk -d 'An empty directory to keep data in; give one for each disk (default: disk/ in the data directory)' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l journal-disk -d 'An empty directory on a fast disk, for the journals of all its disks' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l rack -d 'Its rack (default: one of its own)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l data-centre -d 'Its data centre (default: dc1)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l upgrade-domain -d 'The nodes that may be restarted together with it (default: none)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l local -d 'Run all its nodes on this machine, and start them'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l pressure-points -d 'Make a new stamp one to test on, in which `wasctl fault` works'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l join -d 'Join the stamps whose token is on standard input (see `wasctl stamp token`)'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l alone -d 'Do not join the stamps that are operated from here'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from token" -l valid-for -d 'How long the token can be used' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from token" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from token" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from token" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from token" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l repair-delay -d 'How long a disk may be away before its copies are rebuilt elsewhere' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l cold-after -d 'How long after its seal an extent may be erasure-coded' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l scrub-period -d 'How often each copy is read back and checked' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l balance -d 'Whether partitions are split, merged and moved without being asked' -r -f -a "true\t''
false\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l balance-period -d 'How often the balancer looks at the load' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l split-requests -d 'Split a partition that gets more requests a second than this' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l merge-requests -d 'Merge neighbours that together get fewer requests a second than this' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l split-size -d 'Split a partition that has more bytes of rows than this' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l migrate-above -d 'Move accounts to other stamps of the region while it is fuller than this (100: never)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from upgrade" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from upgrade" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from upgrade" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from upgrade" -l dry-run -d 'List the restarts in their order, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from upgrade" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from upgrade" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from balance" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from balance" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from balance" -l dry-run -d 'List the moves, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from balance" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from balance" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from remove" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from remove" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from remove" -l lost -d 'It is gone for good: drop its secondaries, and forget the accounts that were nowhere else'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from remove" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from remove" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from takeover" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from takeover" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from takeover" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from takeover" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from takeover" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "create" -d 'Make a stamp: its first node on this host, or with --local all of its nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "token" -d 'Print a token with which a stamp on other hosts can join'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the stamps that are known here, and those that they are joined to'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a stamp\'s state and settings'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "set" -d 'Change a stamp\'s settings'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "upgrade" -d 'Restart the nodes, one upgrade domain at a time, into the wasctl that is now installed on each'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "balance" -d 'Start moving accounts off the stamps that are too full, as the location service would by itself'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "remove" -d 'Remove a stamp that holds no accounts and no secondaries, or one that is lost'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "takeover" -d 'Move the location service to a stamp, after most of its voters were lost with other stamps'
complete -c wasctl -n "__fish_wasctl_using_subcommand stamp; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "run" -d 'Run a node in the foreground, until SIGTERM'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "token" -d 'Print a token with which nodes can join the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "list" -d 'List the nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "show" -d 'Show a node and its disks'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "drain" -d 'Move a node\'s partitions, vote and data to the others. It can then be unplugged'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "remove" -d 'Take a node that is drained, or lost for good, out of the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "add" -d 'Add a node to a local stamp, and start it'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "start" -d 'Start a node of a local stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "stop" -d 'Stop a node of a local stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and not __fish_seen_subcommand_from run token list show drain remove add start stop help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l data -d 'The node\'s data directory (default: node/ in the home)' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l threads -d 'How many threads do its work, apart from those that wait for disks (default: one for each core)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l name -d 'Its name (default: the host\'s)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l listen -d 'Where it listens (default: 127.0.0.1:7400), with S3 and Azure on the next four ports. Any address beyond loopback uses TLS' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l address -d 'Where others reach it, if not where it listens' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l domain -d 'The domain in its host-style names, such as ACCOUNT.blob.DOMAIN and BUCKET.s3.DOMAIN (default: localhost)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l dns -d 'Where it answers DNS for those names (default: on loopback, the fifth port after its own; elsewhere, nowhere)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l tls-certificate -d 'Your own certificate chain, in PEM, for S3 and Azure clients that ask for another name than that in --address' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l tls-key -d 'The key of --tls-certificate, in PEM' -r -F
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l disk -d 'An empty directory to keep data in; give one for each disk (default: disk/ in the data directory)' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l journal-disk -d 'An empty directory on a fast disk, for the journals of all its disks' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l rack -d 'Its rack (default: one of its own)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l data-centre -d 'Its data centre (default: dc1)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l upgrade-domain -d 'The nodes that may be restarted together with it (default: none)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l join -d 'First make a new node, and join the stamp whose token is on standard input'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from run" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from token" -l valid-for -d 'How long the token can be used' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from token" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from token" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from token" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from token" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l undo -d 'Put it back to use instead'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from drain" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from remove" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from remove" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from remove" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from remove" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -l rack -d 'Its rack (default: one of its own)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -l data-centre -d 'Its data centre (default: dc1)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -l disk -d 'An empty directory to keep data in; give one for each disk (default: one in the home)' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from add" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from start" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from start" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from start" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from start" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from stop" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from stop" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from stop" -s f -l force -d 'Stop it even if the stamp cannot serve without it'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from stop" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from stop" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "run" -d 'Run a node in the foreground, until SIGTERM'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "token" -d 'Print a token with which nodes can join the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a node and its disks'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "drain" -d 'Move a node\'s partitions, vote and data to the others. It can then be unplugged'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "remove" -d 'Take a node that is drained, or lost for good, out of the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "add" -d 'Add a node to a local stamp, and start it'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "start" -d 'Start a node of a local stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "stop" -d 'Stop a node of a local stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand node; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -f -a "add" -d 'Give a running node one more disk'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -f -a "list" -d 'List the disks of all nodes, or of one'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -f -a "drain" -d 'Move all that a disk holds to others. It can then be unplugged'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -f -a "remove" -d 'Take a disk that is drained, or lost for good, out of the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and not __fish_seen_subcommand_from add list drain remove help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from add" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from add" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from add" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from add" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l undo -d 'Put it back to use instead'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from drain" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from remove" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from remove" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from remove" -s y -l yes -d 'Do not ask first. Needed where standard input is not a terminal'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from remove" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from help" -f -a "add" -d 'Give a running node one more disk'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the disks of all nodes, or of one'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from help" -f -a "drain" -d 'Move all that a disk holds to others. It can then be unplugged'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from help" -f -a "remove" -d 'Take a disk that is drained, or lost for good, out of the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand disk; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -f -a "create" -d 'Make a policy, unless the stamp cannot place it'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -f -a "list" -d 'List the policies. The one named "default" is the stamp\'s own'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -f -a "show" -d 'Show a policy'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -f -a "set" -d 'Change a policy. Its data is converted in the background, or at once by `wasctl repair`'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -f -a "delete" -d 'Delete a policy that nothing has'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and not __fish_seen_subcommand_from create list show set delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l copies -d 'Replicas: a number, DATA_CENTRE=N for each data centre, or auto for three as the stamp allows (default: auto)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l write-level -d 'How few of its replicas a new extent may have while nodes are down (default: quorum)' -r -f -a "one\t''
quorum\t''
all\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l placement -d 'How disks are chosen (default: balanced)' -r -f -a "balanced\t''
ring\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l code -d 'For sealed extents: a code such as rs-4-2 or lrc-12-2-2, none, or auto for the cheapest safe one once cold (default: auto)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l if-not-exists -d 'Succeed if it exists already'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from create" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l copies -d 'Replicas: a number, DATA_CENTRE=N for each data centre, or auto for three as the stamp allows (default: auto)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l write-level -d 'How few of its replicas a new extent may have while nodes are down (default: quorum)' -r -f -a "one\t''
quorum\t''
all\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l placement -d 'How disks are chosen (default: balanced)' -r -f -a "balanced\t''
ring\t''"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l code -d 'For sealed extents: a code such as rs-4-2 or lrc-12-2-2, none, or auto for the cheapest safe one once cold (default: auto)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l dry-run -d 'List the extents that would be converted, and change nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from delete" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from delete" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from delete" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from delete" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "create" -d 'Make a policy, unless the stamp cannot place it'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the policies. The one named "default" is the stamp\'s own'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a policy'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "set" -d 'Change a policy. Its data is converted in the background, or at once by `wasctl repair`'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "delete" -d 'Delete a policy that nothing has'
complete -c wasctl -n "__fish_wasctl_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -f -a "list" -d 'List the streams'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -f -a "show" -d 'Show a stream and its extents, oldest first'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -f -a "seal" -d 'Seal a stream\'s open extent. Its writer goes on in a new one'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and not __fish_seen_subcommand_from list show seal help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from seal" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from seal" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from seal" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from seal" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the streams'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a stream and its extents, oldest first'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from help" -f -a "seal" -d 'Seal a stream\'s open extent. Its writer goes on in a new one'
complete -c wasctl -n "__fish_wasctl_using_subcommand stream; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -f -a "list" -d 'List the extents, with the nodes that hold them'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -f -a "show" -d 'Show an extent, with the file of each copy'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -f -a "seal" -d 'Seal an extent. Its writer goes on in a new one'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -f -a "encode" -d 'Keep sealed extents of blob bytes as erasure-coded fragments, in place of replicas'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -f -a "decode" -d 'Give coded extents their replicas back'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and not __fish_seen_subcommand_from list show seal encode decode help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from seal" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from seal" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from seal" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from seal" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l code -d 'Such as rs-4-2 or lrc-12-2-2 (default: that of the extent\'s policy)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l all -d 'Every extent that this can be done to'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from encode" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l all -d 'Every extent that this can be done to'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from decode" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the extents, with the nodes that hold them'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show an extent, with the file of each copy'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from help" -f -a "seal" -d 'Seal an extent. Its writer goes on in a new one'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from help" -f -a "encode" -d 'Keep sealed extents of blob bytes as erasure-coded fragments, in place of replicas'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from help" -f -a "decode" -d 'Give coded extents their replicas back'
complete -c wasctl -n "__fish_wasctl_using_subcommand extent; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "list" -d 'List the partitions, by table and in key order'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "show" -d 'Show a partition, its load and its streams'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "split" -d 'Cut a partition in two. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "merge" -d 'Join two neighbouring partitions. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "move" -d 'Give a partition to another node. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "checkpoint" -d 'Write a partition\'s memory table out, and cut its commit log'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "compact" -d 'Merge a partition\'s checkpoints into one'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and not __fish_seen_subcommand_from list show split merge move checkpoint compact help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from list" -l table -d 'Only those of this table, such as account, blob, entity or message' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from split" -l at -d 'The first key of the second half, with %XX for any byte (default: the middle of the load)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from split" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from split" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from split" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from split" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from merge" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from merge" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from merge" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from merge" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from move" -l to -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from move" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from move" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from move" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from move" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from checkpoint" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from checkpoint" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from checkpoint" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from checkpoint" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from compact" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from compact" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from compact" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from compact" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from compact" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the partitions, by table and in key order'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a partition, its load and its streams'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "split" -d 'Cut a partition in two. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "merge" -d 'Join two neighbouring partitions. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "move" -d 'Give a partition to another node. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "checkpoint" -d 'Write a partition\'s memory table out, and cut its commit log'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "compact" -d 'Merge a partition\'s checkpoints into one'
complete -c wasctl -n "__fish_wasctl_using_subcommand partition; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -f -a "list" -d 'List the jobs that run, and the latest that have ended'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -f -a "show" -d 'Show a job, with its errors'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -f -a "wait" -d 'Wait for a job to end, and exit as the command that started it would have'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -f -a "cancel" -d 'Stop a job. What it has done stays done, a node that was being drained is used again, and an account that was being moved stays where it is'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and not __fish_seen_subcommand_from list show wait cancel help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from show" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from show" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from show" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from wait" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from wait" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from wait" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from wait" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from cancel" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from cancel" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from cancel" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from cancel" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the jobs that run, and the latest that have ended'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a job, with its errors'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from help" -f -a "wait" -d 'Wait for a job to end, and exit as the command that started it would have'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from help" -f -a "cancel" -d 'Stop a job. What it has done stays done, a node that was being drained is used again, and an account that was being moved stays where it is'
complete -c wasctl -n "__fish_wasctl_using_subcommand job; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "list" -d 'List the points, how often running nodes have reached each, and what is armed'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "crash" -d 'Have a node end, as by kill -9, when it reaches a point'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "fail" -d 'Have the step at a point fail'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "delay" -d 'Hold up the step at a point'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "disk" -d 'Make a node\'s disks fail, or be slow, until they are cleared'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "corrupt" -d 'Overwrite a few bytes of one copy of an extent'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "clear" -d 'Disarm a point, or all points and all faults of disks'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and not __fish_seen_subcommand_from list crash fail delay disk corrupt clear help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from list" -l node -d 'Only on this node (default: each that is up)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from list" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from list" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from list" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from crash" -l node -d 'Only on this node (default: each that is up)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from crash" -l after -d 'First let the point be passed this many times' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from crash" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from crash" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from crash" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from crash" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -l node -d 'Only on this node (default: each that is up)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -l after -d 'First let the point be passed this many times' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -l times -d 'How many times in a row' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from fail" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -l node -d 'Only on this node (default: each that is up)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -l after -d 'First let the point be passed this many times' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -l times -d 'How many times in a row' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from delay" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from disk" -l slow -d 'Add this to every read and write, in place of failing it' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from disk" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from disk" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from disk" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from disk" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from corrupt" -l node -d 'The node whose copy it is' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from corrupt" -l offset -d 'Where in the copy\'s file' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from corrupt" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from corrupt" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from corrupt" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from corrupt" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from clear" -l node -d 'Only on this node (default: each that is up)' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from clear" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from clear" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from clear" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from clear" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the points, how often running nodes have reached each, and what is armed'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "crash" -d 'Have a node end, as by kill -9, when it reaches a point'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "fail" -d 'Have the step at a point fail'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "delay" -d 'Hold up the step at a point'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "disk" -d 'Make a node\'s disks fail, or be slow, until they are cleared'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "corrupt" -d 'Overwrite a few bytes of one copy of an extent'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "clear" -d 'Disarm a point, or all points and all faults of disks'
complete -c wasctl -n "__fish_wasctl_using_subcommand fault; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand repair" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand scrub" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand rebalance" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -l dry-run -d 'List what would be done, and do nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand gc" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -l rate -d 'Read or copy at most this much a second, on average' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -l quick -d 'Trust what the stamp knows of its copies, and do not read them'
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -l no-wait -d 'Print the job\'s id and return at once'
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand fsck" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c wasctl -n "__fish_wasctl_using_subcommand completions" -l stamp -d 'The stamp to act on, where more than one is known' -r
complete -c wasctl -n "__fish_wasctl_using_subcommand completions" -l home -d 'Keep keys and local stamps here, not in the XDG directories' -r -f -a "(__fish_complete_directories)"
complete -c wasctl -n "__fish_wasctl_using_subcommand completions" -l json -d 'Print the result as one JSON value'
complete -c wasctl -n "__fish_wasctl_using_subcommand completions" -s h -l help -d 'Print help'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "up" -d 'Start a stamp on this machine, making it the first time'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "down" -d 'Unmount, and stop the stamps on this machine. Their data stays'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "status" -d 'Say what is wrong, what is being done about it, and how many more failures the data can take'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "mount" -d 'Mount accounts, one account or one container'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "umount" -d 'Unmount, and return once everything is committed'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "connect" -d 'Get access to an account, with a token on standard input'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "cp" -d 'Copy files and directories into a stamp or out of it, with no mount'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "sync" -d 'Give a directory the contents of another, into a stamp or out of it, with no mount'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "bench" -d 'Measure the throughput and latency of tables, blobs and queues, and clean up'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "account" -d 'Accounts and their keys'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "container" -d 'Containers of blobs'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "blob" -d 'Blobs, without a mount'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "snapshot" -d 'Snapshots of containers'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "table" -d 'Tables of entities'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "queue" -d 'Queues of messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "stamp" -d 'Stamps: clusters of nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "node" -d 'The nodes of a stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "disk" -d 'The disks of nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "policy" -d 'How data is copied, coded and placed'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "stream" -d 'Streams: ordered lists of extents'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "extent" -d 'Extents: the unit that is copied and coded'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "partition" -d 'Partitions: ranges of a table, each with one server'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "job" -d 'Long work, which goes on though the command that started it ends'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "fault" -d 'Cause faults on purpose, in a stamp that was made with --pressure-points'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "repair" -d 'Rebuild missing and damaged copies now, the most endangered first'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "scrub" -d 'Read every copy back, and mend those that have rotted'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "rebalance" -d 'Even out disks and partition servers, and spread copies over racks'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "gc" -d 'Give the space of deleted data back to the disks now'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "fsck" -d 'Check every layer, and name the files that any damage affects'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "completions" -d 'Print the completions for a shell'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and not __fish_seen_subcommand_from up down status mount umount connect cp sync bench account container blob snapshot table queue stamp node disk policy stream extent partition job fault repair scrub rebalance gc fsck completions help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "create" -d 'Make an account, and keep its key here'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "list" -d 'List the accounts'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "show" -d 'Show an account, and how far behind its secondaries are'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "keys" -d 'Print an account\'s two keys, or replace the older one'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "env" -d 'Print the shell variables that point Azure and S3 clients at an account'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "invite" -d 'Print a token with which another machine can use an account'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "replicate" -d 'Keep a copy of an account on another stamp, or stop doing so'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "migrate" -d 'Move an account to another stamp while it is in use, and free its old space'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "failover" -d 'Make a secondary the account\'s primary'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from account" -f -a "delete" -d 'Delete an account and everything in it, on every stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from container" -f -a "create" -d 'Make a container'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from container" -f -a "list" -d 'List the containers of an account, or of every account whose key is held'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from container" -f -a "show" -d 'Show a container, and count what it holds'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from container" -f -a "set" -d 'Change a container\'s policy, versioning, retention, legal hold or schedule of snapshots'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from container" -f -a "delete" -d 'Delete a container, with every blob in it and every snapshot of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "put" -d 'Store a file as a blob, in place of any blob of that name'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "get" -d 'Fetch a blob'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "list" -d 'List the blobs whose names start with a prefix, in byte order'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "show" -d 'Show a blob\'s size, times, owner and retention'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "delete" -d 'Delete a blob, or versions of it'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "share" -d 'Print a URL from which anyone can read a blob, until it expires'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from blob" -f -a "locate" -d 'List the extents, nodes and files that hold a blob\'s bytes'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from snapshot" -f -a "create" -d 'Keep a container as it is now. This copies nothing, and takes the same time at any size'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from snapshot" -f -a "list" -d 'List a container\'s snapshots, oldest first'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from snapshot" -f -a "restore" -d 'Make a container, or one path in it, what it was in a snapshot'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from snapshot" -f -a "delete" -d 'Delete a snapshot. What only it kept is freed by the next collection, or by `wasctl gc`'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "create" -d 'Make a table'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "list" -d 'List the tables of an account, or of every account whose key is held'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "put" -d 'Store the entities of a JSON, JSON Lines or CSV file'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "batch" -d 'Carry out up to 100 operations under one partition key, all or none'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "get" -d 'Show one entity'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "query" -d 'List the entities that match a filter, in key order, as they all were at one moment'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from table" -f -a "delete" -d 'Delete one entity or, with no keys, the table and all its entities'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "create" -d 'Make a queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "list" -d 'List the queues of an account, or of every account whose key is held, and count their messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "show" -d 'Count the messages of a queue'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "send" -d 'Send messages: each argument, or else each line of standard input'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "peek" -d 'Show the oldest messages that are not hidden, and change nothing'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "receive" -d 'Take the oldest messages, and hide them. They come back unless they are acknowledged in time'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "update" -d 'Hide a received message for longer, show it again, or change it. Prints its new receipt'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "ack" -d 'Acknowledge received messages, which deletes them'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "work" -d 'Run a command for each message'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from queue" -f -a "delete" -d 'Delete a queue and all its messages'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "create" -d 'Make a stamp: its first node on this host, or with --local all of its nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "token" -d 'Print a token with which a stamp on other hosts can join'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "list" -d 'List the stamps that are known here, and those that they are joined to'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "show" -d 'Show a stamp\'s state and settings'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "set" -d 'Change a stamp\'s settings'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "upgrade" -d 'Restart the nodes, one upgrade domain at a time, into the wasctl that is now installed on each'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "balance" -d 'Start moving accounts off the stamps that are too full, as the location service would by itself'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "remove" -d 'Remove a stamp that holds no accounts and no secondaries, or one that is lost'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stamp" -f -a "takeover" -d 'Move the location service to a stamp, after most of its voters were lost with other stamps'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "run" -d 'Run a node in the foreground, until SIGTERM'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "token" -d 'Print a token with which nodes can join the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "list" -d 'List the nodes'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "show" -d 'Show a node and its disks'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "drain" -d 'Move a node\'s partitions, vote and data to the others. It can then be unplugged'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "remove" -d 'Take a node that is drained, or lost for good, out of the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "add" -d 'Add a node to a local stamp, and start it'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "start" -d 'Start a node of a local stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from node" -f -a "stop" -d 'Stop a node of a local stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from disk" -f -a "add" -d 'Give a running node one more disk'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from disk" -f -a "list" -d 'List the disks of all nodes, or of one'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from disk" -f -a "drain" -d 'Move all that a disk holds to others. It can then be unplugged'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from disk" -f -a "remove" -d 'Take a disk that is drained, or lost for good, out of the stamp'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "create" -d 'Make a policy, unless the stamp cannot place it'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "list" -d 'List the policies. The one named "default" is the stamp\'s own'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "show" -d 'Show a policy'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "set" -d 'Change a policy. Its data is converted in the background, or at once by `wasctl repair`'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "delete" -d 'Delete a policy that nothing has'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stream" -f -a "list" -d 'List the streams'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stream" -f -a "show" -d 'Show a stream and its extents, oldest first'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from stream" -f -a "seal" -d 'Seal a stream\'s open extent. Its writer goes on in a new one'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from extent" -f -a "list" -d 'List the extents, with the nodes that hold them'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from extent" -f -a "show" -d 'Show an extent, with the file of each copy'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from extent" -f -a "seal" -d 'Seal an extent. Its writer goes on in a new one'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from extent" -f -a "encode" -d 'Keep sealed extents of blob bytes as erasure-coded fragments, in place of replicas'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from extent" -f -a "decode" -d 'Give coded extents their replicas back'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "list" -d 'List the partitions, by table and in key order'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "show" -d 'Show a partition, its load and its streams'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "split" -d 'Cut a partition in two. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "merge" -d 'Join two neighbouring partitions. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "move" -d 'Give a partition to another node. No data is copied'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "checkpoint" -d 'Write a partition\'s memory table out, and cut its commit log'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from partition" -f -a "compact" -d 'Merge a partition\'s checkpoints into one'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from job" -f -a "list" -d 'List the jobs that run, and the latest that have ended'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from job" -f -a "show" -d 'Show a job, with its errors'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from job" -f -a "wait" -d 'Wait for a job to end, and exit as the command that started it would have'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from job" -f -a "cancel" -d 'Stop a job. What it has done stays done, a node that was being drained is used again, and an account that was being moved stays where it is'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "list" -d 'List the points, how often running nodes have reached each, and what is armed'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "crash" -d 'Have a node end, as by kill -9, when it reaches a point'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "fail" -d 'Have the step at a point fail'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "delay" -d 'Hold up the step at a point'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "disk" -d 'Make a node\'s disks fail, or be slow, until they are cleared'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "corrupt" -d 'Overwrite a few bytes of one copy of an extent'
complete -c wasctl -n "__fish_wasctl_using_subcommand help; and __fish_seen_subcommand_from fault" -f -a "clear" -d 'Disarm a point, or all points and all faults of disks'
