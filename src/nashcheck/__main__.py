from nashcheck.cli import main

main()
