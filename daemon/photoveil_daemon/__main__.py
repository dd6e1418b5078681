from photoveil_daemon.cli import main

main()
