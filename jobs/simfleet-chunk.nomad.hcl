# One dispatch of this job is one attempt at a chunk. Only the dispatcher
# dispatches it.
#
#   nomad job run -var driver=exec -var slot_network=slot jobs/simfleet-chunk.nomad.hcl

variable "binary" {
  description = "simfleet: its path on the spot nodes, or a URL with ?checksum=sha256:HEX."
  type        = string
  default     = "/usr/local/bin/simfleet"

  validation {
    condition     = length(split("://", regex_replace(var.binary, "^https?://.*[?&]checksum=sha256:[0-9a-fA-F]{64}$", ""))) == 1
    error_message = "A URL must be http or https, and end in checksum=sha256: and the file's 64 hexadecimal digits."
  }
}

variable "simc" {
  description = "SimulationCraft for sims that are pinned to no engine: its path on the spot nodes, or a URL with ?checksum=sha256:HEX."
  type        = string
  default     = "/usr/local/bin/simc"

  validation {
    condition     = length(split("://", regex_replace(var.simc, "^https?://.*[?&]checksum=sha256:[0-9a-fA-F]{64}$", ""))) == 1
    error_message = "A URL must be http or https, and end in checksum=sha256: and the file's 64 hexadecimal digits."
  }
}

variable "node_pool" {
  description = "The pool whose nodes run chunks. It must exist."
  type        = string
  default     = "spot"
}

variable "driver" {
  description = <<-EOT
    exec or docker in production. raw_exec is for development: it runs users'
    inputs as the agent's user, with the whole node in reach.
  EOT
  type        = string
  default     = "raw_exec"

  validation {
    condition     = contains(["exec", "docker", "raw_exec"], var.driver)
    error_message = "The driver must be exec, docker or raw_exec."
  }
}

variable "image" {
  description = "The image for docker. The paths in binary and simc are then paths in it."
  type        = string
  default     = ""
}

variable "threads" {
  description = "Threads of each SimC process; 0 is all of the node's cores."
  type        = number
  default     = 0
}

variable "memory" {
  description = "Megabytes for the worker and SimC together."
  type        = number
  default     = 2048
}

variable "slot_port" {
  description = "A port that no other job on the spot nodes reserves."
  type        = number
  default     = 7799
}

variable "slot_network" {
  description = <<-EOT
    The host network of slot_port. A node has one slot for each address in it,
    and "default" has two on a node with IPv4 and IPv6. nomad/spot-client.hcl
    defines "slot", which always has one.
  EOT
  type        = string
  default     = "default"
}

variable "engine_volume" {
  description = <<-EOT
    A host volume of every spot node, in which it keeps the engines that it has
    fetched. nomad/engine-cache.hcl defines "engines". Without one, each chunk
    under exec or docker fetches its engine. raw_exec needs none.
  EOT
  type        = string
  default     = ""
}

variable "api_ca" {
  description = "The authority of the API's certificate, as PEM, unless the system knows it."
  type        = string
  default     = ""
}

locals {
  downloads = { for name, source in { simfleet = var.binary, simc = var.simc } : name => source if length(split("://", source)) > 1 }

  download_simfleet = contains(keys(local.downloads), "simfleet")
  download_simc     = contains(keys(local.downloads), "simc")

  # raw_exec mounts nothing, and sees the whole node. Its cache is beside the
  # directories of the node's allocations.
  engine_volumes = var.driver == "raw_exec" ? [] : compact([var.engine_volume])
  engine_mount   = "/var/cache/simfleet-engines"
  engine_cache = (
    var.driver == "raw_exec" ? "${NOMAD_ALLOC_DIR}/../../simfleet-engines" :
    var.engine_volume == "" ? "" : local.engine_mount
  )

  command = local.download_simfleet ? "${NOMAD_TASK_DIR}/simfleet" : var.binary
  args = concat(
    [
      "worker",
      "--ticket", "${NOMAD_TASK_DIR}/ticket.json",
      "--work-dir", "${NOMAD_TASK_DIR}",
      "--simc", local.download_simc ? "${NOMAD_TASK_DIR}/simc" : var.simc,
      "--threads", format("%d", var.threads),
      "--node", "${node.unique.name}",
    ],
    local.download_simc ? ["--chmod-simc"] : [],
  )
}

job "simfleet-chunk" {
  type      = "batch"
  node_pool = var.node_pool

  parameterized {
    payload       = "required"
    meta_required = ["attempt"]
  }

  group "chunk" {
    # A node is exactly one slot, whatever its size, because Nomad gives a
    # static port to one allocation at a time. Nothing binds the port.
    network {
      port "slot" {
        static       = var.slot_port
        host_network = var.slot_network
      }
    }

    dynamic "volume" {
      for_each = local.engine_volumes
      labels   = ["engines"]

      content {
        type   = "host"
        source = volume.value
      }
    }

    # The dispatcher alone decides whether a chunk runs again.
    restart {
      attempts = 0
      mode     = "fail"
    }

    reschedule {
      attempts  = 0
      unlimited = false
    }

    # No template or service here: each would delay every chunk, as a download does.
    task "worker" {
      driver = var.driver
      # "nobody" is exec's default. Naming it makes Nomad give downloads to that user.
      user = var.driver == "exec" ? "nobody" : ""

      dynamic "artifact" {
        for_each = local.downloads

        content {
          source      = artifact.value
          destination = "local/${artifact.key}"
          mode        = "file"
          chown       = true
        }
      }

      dynamic "config" {
        for_each = var.driver == "docker" ? [] : [var.driver]

        content {
          command = local.command
          args    = local.args
        }
      }

      dynamic "config" {
        for_each = var.driver == "docker" ? [var.driver] : []

        content {
          image = var.image
          # The ticket's URLs must work as they do on the node itself.
          network_mode = "host"
          # Unlike the other drivers, docker does not make a download executable.
          entrypoint = concat(local.download_simfleet ? ["sh", "-c", "chmod +x \"$0\" && exec \"$0\" \"$@\""] : [], [local.command])
          args       = local.args
        }
      }

      dynamic "volume_mount" {
        for_each = local.engine_volumes

        content {
          volume      = "engines"
          destination = local.engine_mount
        }
      }

      env {
        SIMFLEET_CACERT       = var.api_ca
        SIMFLEET_ENGINE_CACHE = local.engine_cache
      }

      dispatch_payload {
        file = "ticket.json"
      }

      # Time to interrupt SimC and upload the sets that it has finished.
      kill_signal  = "SIGINT"
      kill_timeout = "25s"

      # cpu is a share, not a limit: a chunk uses all that the node has. exec and
      # docker enforce memory.
      resources {
        cpu    = 100
        memory = var.memory
      }

      # SimC's own log goes to S3.
      logs {
        max_files     = 2
        max_file_size = 1
      }
    }
  }
}
