// The certificates by which the servers and their clients know each other. An authority is a folder
// with a subfolder for each identity, which is all that its holder needs. See docs/servers.md.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace faceveil {

enum class Role {
  Verify,         // checks probes against claimed ids
  Identify,       // searches the whole gallery
  Enroll,         // enrols ids that are not in the gallery yet
  Manage,         // lists, removes and unlocks; with Enroll, adds templates to a known id
  GalleryServer,  // serves clients, and calls the key server
  KeyServer,
  Bulk,  // with Verify or Identify: has no budget of failed attempts, as Manage has none
};

inline constexpr Role kRoles[] = {Role::Verify, Role::Identify,      Role::Enroll,   Role::Manage,
                                  Role::Bulk,   Role::GalleryServer, Role::KeyServer};

// "verify", "identify", "enroll", "manage", "bulk", "gallery-server" or "key-server".
std::string_view name(Role role);

inline constexpr int kCertificateDays = 730;

// Makes the folder, an authority, and the identities gallery-server, key-server, admin (every
// client role), enroller and verifier. Throws Error, and changes nothing, if the folder holds
// files.
void create_certificate_authority(const std::filesystem::path& folder, int days = kCertificateDays);

// Makes one more identity, and returns its folder. Throws UsageError for a name that is not 1 to 64
// of a-z, 0-9, '-' and '_', or a server's role beside another; Error if the name is taken.
std::filesystem::path issue_identity(const std::filesystem::path& authority,
                                     const std::string& name, const std::set<Role>& roles,
                                     int days = kCertificateDays);

// Adds a name to revoked.txt in the authority's folder and in its servers' folders. A server that
// runs from one of those refuses the name from its next call on. Throws Error for an unknown name.
void revoke_identity(const std::filesystem::path& authority, const std::string& name);

}  // namespace faceveil
