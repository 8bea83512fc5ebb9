from cprtrack.cli import main

main(prog_name="cprtrack")
