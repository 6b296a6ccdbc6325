-- The image gave the administrator the probes' password. Without one, it can log in only inside its container.
ALTER ROLE CURRENT_USER PASSWORD NULL;
