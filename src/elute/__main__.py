from elute.cli import main

main()
