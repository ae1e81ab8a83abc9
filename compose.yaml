# A FalkorDB server for kg: FALKORDB_PASSWORD=... docker compose up -d
services:
  falkordb:
    # From 6.0 on the engine is a rewrite, which kg has not been run on.
    image: falkordb/falkordb-server:v4.20.4
    restart: unless-stopped
    ports:
      - "${FALKORDB_ADDRESS:-127.0.0.1}:6379:6379"
    environment:
      # The image splits these at spaces, so the password must have none.
      REDIS_ARGS: --requirepass ${FALKORDB_PASSWORD:?set FALKORDB_PASSWORD} --appendonly yes --appendfsync everysec
    volumes:
      - falkordb:/var/lib/falkordb/data
volumes:
  falkordb:
