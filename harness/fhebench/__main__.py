from fhebench.cli import main

main()
