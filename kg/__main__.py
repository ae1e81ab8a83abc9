from kg.app.cli import main

main()
