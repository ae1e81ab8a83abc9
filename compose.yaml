# A FalkorDB server for kg: FALKORDB_PASSWORD=... docker compose up -d
services:
  falkordb:
    image: falkordb/falkordb-server:latest
    restart: unless-stopped
    ports:
      - "${FALKORDB_ADDRESS:-127.0.0.1}:6379:6379"
    environment:
      REDIS_ARGS: --requirepass ${FALKORDB_PASSWORD:?set FALKORDB_PASSWORD} --appendonly yes --appendfsync everysec
    volumes:
      - falkordb:/var/lib/falkordb/data
volumes:
  falkordb:
