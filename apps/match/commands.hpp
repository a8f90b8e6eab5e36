// What each command does.
#pragma once

#include "apps/match/request.hpp"

namespace faceveil::match {

void keygen(const Request& request);
void create(const Request& request);
void enroll(const Request& request);
void verify(const Request& request);
void identify(const Request& request);
void list(const Request& request);
void remove(const Request& request);
void rename(const Request& request);
void info(const Request& request);
void set_thresholds(const Request& request);
void rekey(const Request& request);
void check(const Request& request);
void backup(const Request& request);
void evaluate(const Request& request);

}  // namespace faceveil::match
