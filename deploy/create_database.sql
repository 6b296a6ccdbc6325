-- Run once, as PostgreSQL's administrator. Probes get a role that owns one database and can do nothing else.
\getenv password QOELAB_DB_PASSWORD
CREATE ROLE qoelab LOGIN PASSWORD :'password';
CREATE DATABASE qoelab OWNER qoelab ENCODING 'UTF8' TEMPLATE template0;
