from sqlrules.cli import main

main()
